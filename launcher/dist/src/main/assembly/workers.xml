<?xml version="1.0" encoding="UTF-8"?>
<!-- A bundle with no code, which carries what a container needs to start an offload service and its workers. -->
<assembly xmlns="http://maven.apache.org/ASSEMBLY/2.2.0">
  <id>workers</id>
  <formats><format>jar</format></formats>
  <includeBaseDirectory>false</includeBaseDirectory>
  <files>
    <file><source>src/main/lib/jvm.options</source><outputDirectory>lib</outputDirectory><filtered>true</filtered></file>
  </files>
  <dependencySets>
    <dependencySet>
      <useProjectArtifact>false</useProjectArtifact>
      <outputDirectory>lib</outputDirectory>
      <outputFileNameMapping>${artifact.artifactId}.jar</outputFileNameMapping>
      <excludes>
        <exclude>dev.yonder:yonder-launcher-cli</exclude>
        <exclude>dev.yonder:yonder-benchmarks</exclude>
        <exclude>dev.yonder:yonder-support-counters</exclude>
        <exclude>org.agrona:*</exclude>
        <exclude>info.picocli:*</exclude>
        <exclude>com.google.*:*</exclude>
        <exclude>org.hdrhistogram:*</exclude>
        <exclude>redis.clients:*</exclude>
      </excludes>
    </dependencySet>
  </dependencySets>
</assembly>

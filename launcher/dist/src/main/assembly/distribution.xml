<?xml version="1.0" encoding="UTF-8"?>
<!-- Makes target/dist/yonder/ and then target/dist.tar.gz, whose date tells ./yonder when the last build ended. -->
<assembly xmlns="http://maven.apache.org/ASSEMBLY/2.2.0">
  <id>distribution</id>
  <formats><format>dir</format><format>tar.gz</format></formats>
  <baseDirectory>yonder</baseDirectory>
  <fileSets>
    <fileSet><directory>src/main/dist/bin</directory><outputDirectory>bin</outputDirectory><fileMode>0755</fileMode></fileSet>
    <fileSet><directory>../examples</directory><outputDirectory>examples</outputDirectory><includes><include>*.java</include></includes></fileSet>
    <fileSet><directory>../docs</directory><outputDirectory>docs</outputDirectory></fileSet>
  </fileSets>
  <files>
    <file><source>src/main/dist/lib/find-jdk.sh</source><outputDirectory>lib</outputDirectory></file>
    <file><source>src/main/dist/lib/archive-classes</source><outputDirectory>lib</outputDirectory><fileMode>0755</fileMode></file>
    <file><source>src/main/dist/lib/jvm.options</source><outputDirectory>lib</outputDirectory><filtered>true</filtered></file>
    <file><source>target/yonder-kar.zip</source><outputDirectory>karaf</outputDirectory><destName>yonder.kar</destName></file>
    <file><source>../LICENSE</source></file>
    <file><source>../README.md</source></file>
  </files>
  <dependencySets>
    <dependencySet>
      <outputDirectory>lib</outputDirectory>
      <outputFileNameMapping>${artifact.artifactId}.jar</outputFileNameMapping>
      <excludes><exclude>info.picocli:*</exclude><exclude>com.google.*:*</exclude><exclude>org.hdrhistogram:*</exclude></excludes>
    </dependencySet>
    <dependencySet>
      <outputDirectory>lib/cli</outputDirectory>
      <outputFileNameMapping>${artifact.artifactId}.jar</outputFileNameMapping>
      <includes><include>info.picocli:*</include><include>com.google.*:*</include><include>org.hdrhistogram:*</include></includes>
    </dependencySet>
  </dependencySets>
</assembly>

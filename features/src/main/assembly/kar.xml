<?xml version="1.0" encoding="UTF-8"?>
<!-- A KAR is a zipped Maven repository. The launcher adds its own bundle to this one, and zips it. -->
<assembly xmlns="http://maven.apache.org/ASSEMBLY/2.2.0">
  <id>kar</id>
  <formats><format>dir</format></formats>
  <baseDirectory>repository</baseDirectory>
  <files>
    <file>
      <source>${project.build.outputDirectory}/dev/yonder/features/yonder.xml</source>
      <outputDirectory>dev/yonder/${project.artifactId}/${project.version}</outputDirectory>
      <destName>${project.artifactId}-${project.version}-features.xml</destName>
    </file>
  </files>
  <dependencySets>
    <dependencySet>
      <useProjectArtifact>false</useProjectArtifact>
      <useTransitiveDependencies>false</useTransitiveDependencies>
      <!-- Karaf has its own of these. -->
      <excludes>
        <exclude>org.apache.felix:org.apache.felix.configadmin</exclude>
        <exclude>org.apache.felix:org.apache.felix.fileinstall</exclude>
        <exclude>org.apache.felix:org.apache.felix.gogo.*</exclude>
        <exclude>org.osgi:org.osgi.service.cm</exclude>
        <exclude>org.slf4j:*</exclude>
        <exclude>dev.yonder:yonder-support-slf4j</exclude>
        <!-- Workers get these from the launcher. -->
        <exclude>dev.yonder:yonder-plugin-*</exclude>
      </excludes>
      <outputFileNameMapping>${artifact.groupIdPath}/${artifact.artifactId}/${artifact.baseVersion}/${artifact.artifactId}-${artifact.baseVersion}.jar</outputFileNameMapping>
    </dependencySet>
  </dependencySets>
</assembly>

<?xml version="1.0" encoding="UTF-8"?>
<!-- The distribution carries this as karaf/yonder.kar. -->
<assembly xmlns="http://maven.apache.org/ASSEMBLY/2.2.0">
  <id>kar</id>
  <formats><format>zip</format></formats>
  <baseDirectory>repository</baseDirectory>
  <fileSets>
    <fileSet><directory>../../features/target/yonder-kar/repository</directory><outputDirectory/></fileSet>
  </fileSets>
  <files>
    <file>
      <source>${project.build.directory}/yonder-support-workers.jar</source>
      <outputDirectory>dev/yonder/yonder-support-workers/${project.version}</outputDirectory>
      <destName>yonder-support-workers-${project.version}.jar</destName>
    </file>
    <file>
      <source>src/main/feature/workers.xml</source>
      <outputDirectory>dev/yonder/yonder-support-workers/${project.version}</outputDirectory>
      <destName>yonder-support-workers-${project.version}-features.xml</destName>
      <filtered>true</filtered>
    </file>
  </files>
</assembly>

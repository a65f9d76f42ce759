<?xml version="1.0" encoding="UTF-8"?>
<!-- Makes target/yonder-spark-all.jar, the one jar to give to spark-submit. -->
<assembly xmlns="http://maven.apache.org/ASSEMBLY/2.2.0">
  <id>all</id>
  <formats><format>jar</format></formats>
  <includeBaseDirectory>false</includeBaseDirectory>
  <dependencySets>
    <dependencySet>
      <unpack>true</unpack>
      <unpackOptions>
        <excludes><exclude>module-info.class</exclude><exclude>META-INF/NOTICE</exclude></excludes>
      </unpackOptions>
    </dependencySet>
    <!-- Each library's notice has the same name, so each gets a folder. -->
    <dependencySet>
      <outputDirectory>META-INF/notices/${artifact.artifactId}</outputDirectory>
      <excludes><exclude>dev.yonder:*</exclude></excludes>
      <unpack>true</unpack>
      <unpackOptions>
        <includes><include>META-INF/NOTICE</include></includes>
      </unpackOptions>
    </dependencySet>
  </dependencySets>
</assembly>

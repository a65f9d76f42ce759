<?xml version="1.0" encoding="UTF-8"?>
<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>
  <parent>
    <groupId>dev.yonder</groupId>
    <artifactId>yonder-parent</artifactId>
    <version>0.1.0-SNAPSHOT</version>
  </parent>
  <artifactId>yonder-itests</artifactId>
  <packaging>pom</packaging>

  <modules>
    <module>harness</module>
    <!-- ./verify runs two at a time, so the long ones come first. -->
    <module>windows</module>
    <module>faults</module>
    <module>install</module>
    <module>spark</module>
    <module>offload</module>
    <module>cluster</module>
    <module>storage</module>
    <module>cli</module>
    <module>handles</module>
    <module>containers</module>
    <module>examples</module>
    <module>bench</module>
    <module>dpu</module>
    <module>embed</module>
    <module>docs</module>
    <module>transports</module>
    <module>structure</module>
    <module>verbs</module>
    <module>stress</module>
  </modules>

  <properties>
    <yonder.unpublished>true</yonder.unpublished>
    <!-- The ranks need the cores more than the optimising compiler does. Each member in a JVM has its own compiled code. -->
    <yonder.testJvmOptions>-XX:TieredStopAtLevel=1 -XX:+UseSerialGC -XX:ReservedCodeCacheSize=240m</yonder.testJvmOptions>
  </properties>

  <dependencyManagement>
    <dependencies>
      <dependency><groupId>dev.yonder</groupId><artifactId>yonder-itests-harness</artifactId><version>${project.version}</version></dependency>
    </dependencies>
  </dependencyManagement>

  <profiles>
    <profile>
      <!-- For the quick form of ./verify. The unit tests lie outside itests, and all run. -->
      <id>quick</id>
      <properties>
        <groups>smoke</groups>
      </properties>
    </profile>
  </profiles>
</project>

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
    <module>structure</module>
    <module>docs</module>
    <module>embed</module>
    <module>cli</module>
    <module>install</module>
    <module>containers</module>
    <module>windows</module>
    <module>handles</module>
    <module>faults</module>
    <module>stress</module>
    <module>examples</module>
    <module>bench</module>
    <module>transports</module>
    <module>offload</module>
    <module>storage</module>
    <module>dpu</module>
    <module>cluster</module>
    <module>verbs</module>
  </modules>

  <properties>
    <yonder.unpublished>true</yonder.unpublished>
    <!-- These JVMs mostly wait for ranks, which need the cores more than the optimising compiler does. -->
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

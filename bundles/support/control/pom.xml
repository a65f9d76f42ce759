<?xml version="1.0" encoding="UTF-8"?>
<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>
  <parent>
    <groupId>dev.yonder</groupId>
    <artifactId>yonder-bundles</artifactId>
    <version>0.1.0-SNAPSHOT</version>
    <relativePath>../../pom.xml</relativePath>
  </parent>
  <artifactId>yonder-support-control</artifactId>
  <description>Keys, control connections, rendezvous and the records of running ranks</description>

  <dependencies>
    <dependency><groupId>dev.yonder</groupId><artifactId>yonder-support-settings</artifactId></dependency>
  </dependencies>
</project>

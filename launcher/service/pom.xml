<?xml version="1.0" encoding="UTF-8"?>
<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>
  <parent>
    <groupId>dev.yonder</groupId>
    <artifactId>yonder-parent</artifactId>
    <version>0.1.0-SNAPSHOT</version>
    <relativePath>../../pom.xml</relativePath>
  </parent>
  <artifactId>yonder-launcher-service</artifactId>
  <description>The offload service, and the main class of its workers</description>

  <dependencies>
    <dependency><groupId>dev.yonder</groupId><artifactId>yonder-launcher</artifactId></dependency>
  </dependencies>
</project>

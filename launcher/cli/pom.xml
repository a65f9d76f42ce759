<?xml version="1.0" encoding="UTF-8"?>
<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>
  <parent>
    <groupId>dev.yonder</groupId>
    <artifactId>yonder-parent</artifactId>
    <version>0.1.0-SNAPSHOT</version>
    <relativePath>../../pom.xml</relativePath>
  </parent>
  <artifactId>yonder-launcher-cli</artifactId>
  <description>The yonder command, which ships only in the distribution</description>

  <properties>
    <yonder.unpublished>true</yonder.unpublished>
  </properties>

  <dependencies>
    <dependency><groupId>dev.yonder</groupId><artifactId>yonder-support-counters</artifactId></dependency>
    <dependency><groupId>dev.yonder</groupId><artifactId>yonder-launcher-service</artifactId></dependency>
    <dependency><groupId>info.picocli</groupId><artifactId>picocli</artifactId><version>4.7.7</version></dependency>
    <dependency><groupId>com.google.code.gson</groupId><artifactId>gson</artifactId></dependency>
  </dependencies>
</project>

<?xml version="1.0" encoding="UTF-8"?>
<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>
  <parent>
    <groupId>dev.yonder</groupId>
    <artifactId>yonder-bundles</artifactId>
    <version>0.1.0-SNAPSHOT</version>
    <relativePath>../../pom.xml</relativePath>
  </parent>
  <artifactId>yonder-support-counters</artifactId>
  <description>A member's counters and error log in a mapped file, their readers, and their MBeans</description>

  <dependencies>
    <dependency><groupId>org.agrona</groupId><artifactId>agrona</artifactId></dependency>
  </dependencies>
</project>

<?xml version="1.0" encoding="UTF-8"?>
<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>
  <parent>
    <groupId>dev.yonder</groupId>
    <artifactId>yonder-bundles</artifactId>
    <version>0.1.0-SNAPSHOT</version>
    <relativePath>../../pom.xml</relativePath>
  </parent>
  <artifactId>yonder-storage-hipfile</artifactId>
  <description>File I/O and GPU buffers on hipFile or cuFile</description>

  <dependencies>
    <dependency><groupId>dev.yonder</groupId><artifactId>yonder-spi</artifactId></dependency>
    <dependency><groupId>dev.yonder</groupId><artifactId>yonder-support-linux</artifactId></dependency>
    <dependency><groupId>org.slf4j</groupId><artifactId>slf4j-api</artifactId></dependency>
  </dependencies>
</project>

<?xml version="1.0" encoding="UTF-8"?>
<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>
  <parent>
    <groupId>dev.yonder</groupId>
    <artifactId>yonder-bundles</artifactId>
    <version>0.1.0-SNAPSHOT</version>
    <relativePath>../pom.xml</relativePath>
  </parent>
  <artifactId>yonder-core</artifactId>
  <description>The ring, routes, progress, swapping, memory, membership and counters</description>

  <dependencies>
    <dependency><groupId>dev.yonder</groupId><artifactId>yonder-api</artifactId></dependency>
    <dependency><groupId>dev.yonder</groupId><artifactId>yonder-spi</artifactId></dependency>
    <dependency><groupId>dev.yonder</groupId><artifactId>yonder-support-linux</artifactId></dependency>
    <dependency><groupId>dev.yonder</groupId><artifactId>yonder-support-control</artifactId></dependency>
    <dependency><groupId>dev.yonder</groupId><artifactId>yonder-support-counters</artifactId></dependency>
    <dependency><groupId>org.agrona</groupId><artifactId>agrona</artifactId></dependency>
    <dependency><groupId>com.lmax</groupId><artifactId>disruptor</artifactId></dependency>
    <dependency><groupId>org.slf4j</groupId><artifactId>slf4j-api</artifactId></dependency>
    <dependency><groupId>org.osgi</groupId><artifactId>osgi.core</artifactId><scope>provided</scope></dependency>
  </dependencies>
</project>

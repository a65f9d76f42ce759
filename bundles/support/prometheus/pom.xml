<?xml version="1.0" encoding="UTF-8"?>
<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>
  <parent>
    <groupId>dev.yonder</groupId>
    <artifactId>yonder-bundles</artifactId>
    <version>0.1.0-SNAPSHOT</version>
    <relativePath>../../pom.xml</relativePath>
  </parent>
  <artifactId>yonder-support-prometheus</artifactId>
  <description>Serves a member's counters in Prometheus's format</description>

  <dependencies>
    <dependency><groupId>dev.yonder</groupId><artifactId>yonder-support-counters</artifactId></dependency>
    <dependency><groupId>dev.yonder</groupId><artifactId>yonder-support-settings</artifactId></dependency>
    <dependency><groupId>org.slf4j</groupId><artifactId>slf4j-api</artifactId><scope>provided</scope></dependency>
    <dependency>
      <groupId>io.prometheus</groupId>
      <artifactId>prometheus-metrics-exporter-httpserver</artifactId>
      <version>1.10.0</version>
      <scope>provided</scope>
      <!-- The protobuf format, which is 2 MB. -->
      <exclusions><exclusion><groupId>io.prometheus</groupId><artifactId>prometheus-metrics-exposition-formats</artifactId></exclusion></exclusions>
    </dependency>
    <dependency><groupId>io.prometheus</groupId><artifactId>prometheus-metrics-exposition-textformats</artifactId><version>1.10.0</version><scope>provided</scope></dependency>
  </dependencies>
</project>

<?xml version="1.0" encoding="UTF-8"?>
<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>
  <parent>
    <groupId>dev.yonder</groupId>
    <artifactId>yonder-itests</artifactId>
    <version>0.1.0-SNAPSHOT</version>
  </parent>
  <artifactId>yonder-itests-harness</artifactId>
  <description>Starts and steers the jobs of the integration tests, as processes or in one JVM</description>

  <dependencies>
    <dependency><groupId>dev.yonder</groupId><artifactId>yonder-api</artifactId></dependency>
    <!-- A module that starts jobs in its own JVM depends on dev.yonder:yonder, which brings a framework. -->
    <dependency><groupId>org.osgi</groupId><artifactId>osgi.core</artifactId><scope>provided</scope></dependency>
    <!-- Only so that the distribution is built first. -->
    <dependency>
      <groupId>dev.yonder</groupId>
      <artifactId>yonder-launcher-dist</artifactId>
      <version>${project.version}</version>
      <type>pom</type>
      <scope>provided</scope>
      <exclusions><exclusion><groupId>*</groupId><artifactId>*</artifactId></exclusion></exclusions>
    </dependency>
    <dependency><groupId>org.junit.jupiter</groupId><artifactId>junit-jupiter-api</artifactId><version>5.14.2</version></dependency>
  </dependencies>
</project>

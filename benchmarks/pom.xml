<?xml version="1.0" encoding="UTF-8"?>
<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>
  <parent>
    <groupId>dev.yonder</groupId>
    <artifactId>yonder-parent</artifactId>
    <version>0.1.0-SNAPSHOT</version>
  </parent>
  <artifactId>yonder-benchmarks</artifactId>
  <description>What 'yonder bench' runs, which ships only in the distribution</description>

  <properties>
    <yonder.unpublished>true</yonder.unpublished>
  </properties>

  <dependencies>
    <dependency><groupId>dev.yonder</groupId><artifactId>yonder-launcher-cli</artifactId></dependency>
    <dependency><groupId>org.hdrhistogram</groupId><artifactId>HdrHistogram</artifactId><version>2.2.2</version></dependency>
    <dependency>
      <groupId>redis.clients</groupId>
      <artifactId>jedis</artifactId>
      <version>8.0.2</version>
      <!-- One connection that only sets and gets needs none of its libraries but SLF4J, which the launcher brings. -->
      <exclusions>
        <exclusion><groupId>*</groupId><artifactId>*</artifactId></exclusion>
      </exclusions>
    </dependency>
  </dependencies>
</project>

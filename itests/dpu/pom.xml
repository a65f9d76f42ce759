<?xml version="1.0" encoding="UTF-8"?>
<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>
  <parent>
    <groupId>dev.yonder</groupId>
    <artifactId>yonder-itests</artifactId>
    <version>0.1.0-SNAPSHOT</version>
  </parent>
  <artifactId>yonder-itests-dpu</artifactId>
  <description>The contract of DPU backends, and their swaps</description>

  <dependencies>
    <dependency><groupId>dev.yonder</groupId><artifactId>yonder-itests-harness</artifactId><scope>test</scope></dependency>
    <dependency><groupId>dev.yonder</groupId><artifactId>yonder-support-control</artifactId><scope>test</scope></dependency>
    <dependency><groupId>dev.yonder</groupId><artifactId>yonder-dpu-upmem</artifactId><scope>test</scope></dependency>
    <dependency><groupId>dev.yonder</groupId><artifactId>yonder-launcher</artifactId><scope>test</scope><exclusions><exclusion><groupId>*</groupId><artifactId>*</artifactId></exclusion></exclusions></dependency>
    <dependency><groupId>dev.yonder</groupId><artifactId>yonder-launcher-cli</artifactId><scope>test</scope><exclusions><exclusion><groupId>*</groupId><artifactId>*</artifactId></exclusion></exclusions></dependency>
    <dependency><groupId>dev.yonder</groupId><artifactId>yonder-benchmarks</artifactId><scope>test</scope><exclusions><exclusion><groupId>*</groupId><artifactId>*</artifactId></exclusion></exclusions></dependency>
    <dependency><groupId>org.osgi</groupId><artifactId>osgi.core</artifactId><scope>test</scope></dependency>
  </dependencies>

  <build>
    <plugins>
      <plugin>
        <artifactId>maven-jar-plugin</artifactId>
        <configuration><skipIfEmpty>true</skipIfEmpty></configuration>
      </plugin>
    </plugins>
  </build>
</project>

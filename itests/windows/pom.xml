<?xml version="1.0" encoding="UTF-8"?>
<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>
  <parent>
    <groupId>dev.yonder</groupId>
    <artifactId>yonder-itests</artifactId>
    <version>0.1.0-SNAPSHOT</version>
  </parent>
  <artifactId>yonder-itests-windows</artifactId>
  <description>Windows, requests and collectives, on every kind of route</description>

  <dependencies>
    <dependency><groupId>dev.yonder</groupId><artifactId>yonder-itests-harness</artifactId><scope>test</scope></dependency>
    <dependency><groupId>dev.yonder</groupId><artifactId>yonder</artifactId><scope>test</scope></dependency>
    <dependency><groupId>com.google.code.gson</groupId><artifactId>gson</artifactId><version>2.13.2</version><scope>test</scope></dependency>
    <dependency><groupId>com.google.errorprone</groupId><artifactId>error_prone_annotations</artifactId><version>2.46.0</version><scope>test</scope></dependency>
  </dependencies>

  <build>
    <plugins>
      <plugin>
        <artifactId>maven-jar-plugin</artifactId>
        <configuration><skipIfEmpty>true</skipIfEmpty></configuration>
        <!-- itests/verbs runs these tests on RDMA too. -->
        <executions><execution><goals><goal>test-jar</goal></goals></execution></executions>
      </plugin>
    </plugins>
  </build>
</project>

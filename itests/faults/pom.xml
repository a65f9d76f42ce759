<?xml version="1.0" encoding="UTF-8"?>
<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>
  <parent>
    <groupId>dev.yonder</groupId>
    <artifactId>yonder-itests</artifactId>
    <version>0.1.0-SNAPSHOT</version>
  </parent>
  <artifactId>yonder-itests-faults</artifactId>
  <description>What a job does when peers die, connections break and strangers call</description>

  <dependencies>
    <dependency><groupId>dev.yonder</groupId><artifactId>yonder-itests-harness</artifactId><scope>test</scope></dependency>
    <dependency><groupId>dev.yonder</groupId><artifactId>yonder</artifactId><scope>test</scope></dependency>
    <dependency><groupId>dev.yonder</groupId><artifactId>yonder-support-control</artifactId><scope>test</scope></dependency>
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

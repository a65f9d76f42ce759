<?xml version="1.0" encoding="UTF-8"?>
<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>
  <parent>
    <groupId>dev.yonder</groupId>
    <artifactId>yonder-itests</artifactId>
    <version>0.1.0-SNAPSHOT</version>
  </parent>
  <artifactId>yonder-itests-embed</artifactId>
  <description>Several members in one JVM: run, start, key and abandon</description>

  <dependencies>
    <dependency><groupId>dev.yonder</groupId><artifactId>yonder-itests-harness</artifactId><scope>test</scope></dependency>
    <dependency><groupId>dev.yonder</groupId><artifactId>yonder</artifactId><scope>test</scope></dependency>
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

<?xml version="1.0" encoding="UTF-8"?>
<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>
  <parent>
    <groupId>dev.yonder</groupId>
    <artifactId>yonder-itests</artifactId>
    <version>0.1.0-SNAPSHOT</version>
  </parent>
  <artifactId>yonder-itests-handles</artifactId>
  <description>Handles, functions, regions and channels, on every kind of route</description>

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

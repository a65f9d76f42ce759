<?xml version="1.0" encoding="UTF-8"?>
<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>
  <parent>
    <groupId>dev.yonder</groupId>
    <artifactId>yonder-bundles</artifactId>
    <version>0.1.0-SNAPSHOT</version>
    <relativePath>../../pom.xml</relativePath>
  </parent>
  <artifactId>yonder-plugin-rdmo</artifactId>
  <description>A worker plugin that appends and scatters</description>

  <dependencies>
    <dependency><groupId>dev.yonder</groupId><artifactId>yonder-spi</artifactId></dependency>
  </dependencies>

  <build>
    <plugins>
      <plugin>
        <!-- bnd would keep the last build's copy of the codec, however old. -->
        <artifactId>maven-clean-plugin</artifactId>
        <executions>
          <execution>
            <phase>initialize</phase>
            <goals><goal>clean</goal></goals>
            <configuration>
              <excludeDefaultDirectories>true</excludeDefaultDirectories>
              <filesets><fileset><directory>${project.build.outputDirectory}/dev/yonder/offload</directory></fileset></filesets>
            </configuration>
          </execution>
        </executions>
      </plugin>
    </plugins>
  </build>
</project>

<?xml version="1.0" encoding="UTF-8"?>
<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>
  <parent>
    <groupId>dev.yonder</groupId>
    <artifactId>yonder-parent</artifactId>
    <version>0.1.0-SNAPSHOT</version>
    <relativePath>../../pom.xml</relativePath>
  </parent>
  <artifactId>yonder</artifactId>
  <description>The one dependency of a program: the API and SPI to compile against, and all that runs them</description>

  <dependencies>
    <dependency><groupId>dev.yonder</groupId><artifactId>yonder-api</artifactId></dependency>
    <dependency><groupId>dev.yonder</groupId><artifactId>yonder-spi</artifactId></dependency>
    <!-- At run time alone, so that no program compiles against what is not public. -->
    <dependency><groupId>dev.yonder</groupId><artifactId>yonder-launcher</artifactId><scope>runtime</scope></dependency>
    <dependency><groupId>dev.yonder</groupId><artifactId>yonder-launcher-service</artifactId><scope>runtime</scope></dependency>
  </dependencies>

  <build>
    <resources>
      <resource><directory>../..</directory><includes><include>LICENSE</include></includes><targetPath>META-INF</targetPath></resource>
    </resources>
  </build>
</project>

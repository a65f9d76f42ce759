<?xml version="1.0" encoding="UTF-8"?>
<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>
  <parent>
    <groupId>dev.yonder</groupId>
    <artifactId>yonder-parent</artifactId>
    <version>0.1.0-SNAPSHOT</version>
    <relativePath>../../pom.xml</relativePath>
  </parent>
  <artifactId>yonder-spark-examples</artifactId>
  <description>Programs for spark-submit: a logistic regression, and the shuffle's benchmark</description>

  <properties>
    <yonder.unpublished>true</yonder.unpublished>
  </properties>

  <dependencies>
    <dependency><groupId>dev.yonder</groupId><artifactId>yonder-spark</artifactId><scope>provided</scope></dependency>
    <dependency><groupId>org.apache.spark</groupId><artifactId>spark-sql_2.13</artifactId><scope>provided</scope></dependency>
  </dependencies>

  <build>
    <finalName>yonder-spark-examples</finalName>
  </build>
</project>

<?xml version="1.0" encoding="UTF-8"?>
<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>
  <parent>
    <groupId>dev.yonder</groupId>
    <artifactId>yonder-parent</artifactId>
    <version>0.1.0-SNAPSHOT</version>
    <relativePath>../../pom.xml</relativePath>
  </parent>
  <artifactId>yonder-launcher</artifactId>
  <description>Yonder for plain programs: an embedded Felix with all the bundles</description>

  <dependencies>
    <dependency><groupId>dev.yonder</groupId><artifactId>yonder-api</artifactId></dependency>
    <dependency><groupId>dev.yonder</groupId><artifactId>yonder-spi</artifactId></dependency>
    <dependency><groupId>dev.yonder</groupId><artifactId>yonder-support-control</artifactId></dependency>
    <dependency>
      <groupId>org.apache.felix</groupId>
      <artifactId>org.apache.felix.framework</artifactId>
      <version>7.0.5</version>
      <exclusions><exclusion><groupId>*</groupId><artifactId>*</artifactId></exclusion></exclusions>
    </dependency>
    <dependency><groupId>org.osgi</groupId><artifactId>org.osgi.service.cm</artifactId></dependency>
    <dependency><groupId>org.osgi</groupId><artifactId>org.osgi.service.component</artifactId></dependency>
    <dependency><groupId>org.osgi</groupId><artifactId>org.osgi.util.function</artifactId></dependency>
    <dependency><groupId>org.osgi</groupId><artifactId>org.osgi.util.promise</artifactId></dependency>
    <dependency><groupId>org.slf4j</groupId><artifactId>slf4j-api</artifactId></dependency>
    <!-- Unpacked into this jar. -->
    <dependency>
      <groupId>dev.yonder</groupId>
      <artifactId>yonder-features</artifactId>
      <version>${project.version}</version>
      <scope>provided</scope>
      <exclusions><exclusion><groupId>*</groupId><artifactId>*</artifactId></exclusion></exclusions>
    </dependency>
  </dependencies>

  <build>
    <resources>
      <resource><directory>src/main/resources</directory><filtering>true</filtering></resource>
    </resources>
    <plugins>
      <plugin>
        <artifactId>maven-dependency-plugin</artifactId>
        <executions>
          <execution>
            <phase>prepare-package</phase>
            <goals><goal>unpack-dependencies</goal></goals>
            <configuration>
              <includeArtifactIds>yonder-features</includeArtifactIds>
              <includes>dev/**</includes>
              <outputDirectory>${project.build.outputDirectory}</outputDirectory>
              <overWriteSnapshots>true</overWriteSnapshots>
              <overWriteReleases>true</overWriteReleases>
            </configuration>
          </execution>
        </executions>
      </plugin>
      <plugin>
        <artifactId>maven-jar-plugin</artifactId>
        <!-- Unpacked files carry a fixed date, so dates cannot tell whether the jar is fresh. -->
        <configuration><forceCreation>true</forceCreation></configuration>
      </plugin>
    </plugins>
  </build>
</project>

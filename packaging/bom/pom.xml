<?xml version="1.0" encoding="UTF-8"?>
<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>
  <groupId>dev.yonder</groupId>
  <artifactId>yonder-bom</artifactId>
  <version>0.1.0-SNAPSHOT</version>
  <packaging>pom</packaging>
  <description>The versions of Yonder's own artifacts, and of no others</description>

  <licenses>
    <license>
      <name>Apache-2.0</name>
      <url>https://www.apache.org/licenses/LICENSE-2.0</url>
    </license>
  </licenses>

  <!-- The root pom inherits this list, so it stands once. -->
  <dependencyManagement>
    <dependencies>
      <dependency><groupId>dev.yonder</groupId><artifactId>yonder</artifactId><version>${project.version}</version></dependency>
      <dependency><groupId>dev.yonder</groupId><artifactId>yonder-api</artifactId><version>${project.version}</version></dependency>
      <dependency><groupId>dev.yonder</groupId><artifactId>yonder-core</artifactId><version>${project.version}</version></dependency>
      <dependency><groupId>dev.yonder</groupId><artifactId>yonder-dpu-soft</artifactId><version>${project.version}</version></dependency>
      <dependency><groupId>dev.yonder</groupId><artifactId>yonder-dpu-upmem</artifactId><version>${project.version}</version></dependency>
      <dependency><groupId>dev.yonder</groupId><artifactId>yonder-features</artifactId><version>${project.version}</version></dependency>
      <dependency><groupId>dev.yonder</groupId><artifactId>yonder-launcher</artifactId><version>${project.version}</version></dependency>
      <dependency><groupId>dev.yonder</groupId><artifactId>yonder-launcher-service</artifactId><version>${project.version}</version></dependency>
      <dependency><groupId>dev.yonder</groupId><artifactId>yonder-plugin-collectives</artifactId><version>${project.version}</version></dependency>
      <dependency><groupId>dev.yonder</groupId><artifactId>yonder-plugin-loopback</artifactId><version>${project.version}</version></dependency>
      <dependency><groupId>dev.yonder</groupId><artifactId>yonder-plugin-messaging</artifactId><version>${project.version}</version></dependency>
      <dependency><groupId>dev.yonder</groupId><artifactId>yonder-plugin-rdmo</artifactId><version>${project.version}</version></dependency>
      <dependency><groupId>dev.yonder</groupId><artifactId>yonder-services-dpu</artifactId><version>${project.version}</version></dependency>
      <dependency><groupId>dev.yonder</groupId><artifactId>yonder-services-handle</artifactId><version>${project.version}</version></dependency>
      <dependency><groupId>dev.yonder</groupId><artifactId>yonder-services-offload</artifactId><version>${project.version}</version></dependency>
      <dependency><groupId>dev.yonder</groupId><artifactId>yonder-services-storage</artifactId><version>${project.version}</version></dependency>
      <dependency><groupId>dev.yonder</groupId><artifactId>yonder-services-window</artifactId><version>${project.version}</version></dependency>
      <dependency><groupId>dev.yonder</groupId><artifactId>yonder-spark</artifactId><version>${project.version}</version></dependency>
      <dependency><groupId>dev.yonder</groupId><artifactId>yonder-spi</artifactId><version>${project.version}</version></dependency>
      <dependency><groupId>dev.yonder</groupId><artifactId>yonder-storage-hipfile</artifactId><version>${project.version}</version></dependency>
      <dependency><groupId>dev.yonder</groupId><artifactId>yonder-storage-threads</artifactId><version>${project.version}</version></dependency>
      <dependency><groupId>dev.yonder</groupId><artifactId>yonder-storage-uring</artifactId><version>${project.version}</version></dependency>
      <dependency><groupId>dev.yonder</groupId><artifactId>yonder-support-agrona</artifactId><version>${project.version}</version></dependency>
      <dependency><groupId>dev.yonder</groupId><artifactId>yonder-support-console</artifactId><version>${project.version}</version></dependency>
      <dependency><groupId>dev.yonder</groupId><artifactId>yonder-support-settings</artifactId><version>${project.version}</version></dependency>
      <dependency><groupId>dev.yonder</groupId><artifactId>yonder-support-control</artifactId><version>${project.version}</version></dependency>
      <dependency><groupId>dev.yonder</groupId><artifactId>yonder-support-linux</artifactId><version>${project.version}</version></dependency>
      <dependency><groupId>dev.yonder</groupId><artifactId>yonder-support-counters</artifactId><version>${project.version}</version></dependency>
      <dependency><groupId>dev.yonder</groupId><artifactId>yonder-support-pmix</artifactId><version>${project.version}</version></dependency>
      <dependency><groupId>dev.yonder</groupId><artifactId>yonder-support-prometheus</artifactId><version>${project.version}</version></dependency>
      <dependency><groupId>dev.yonder</groupId><artifactId>yonder-support-slf4j</artifactId><version>${project.version}</version></dependency>
      <dependency><groupId>dev.yonder</groupId><artifactId>yonder-transport-shm</artifactId><version>${project.version}</version></dependency>
      <dependency><groupId>dev.yonder</groupId><artifactId>yonder-transport-tcp</artifactId><version>${project.version}</version></dependency>
      <dependency><groupId>dev.yonder</groupId><artifactId>yonder-transport-verbs</artifactId><version>${project.version}</version></dependency>
    </dependencies>
  </dependencyManagement>

  <!-- The plugins that also run on this pom. An import takes none of them. -->
  <build>
    <pluginManagement>
      <plugins>
        <plugin><artifactId>maven-clean-plugin</artifactId><version>3.4.1</version></plugin>
        <plugin><artifactId>maven-install-plugin</artifactId><version>3.1.4</version></plugin>
        <plugin><artifactId>maven-deploy-plugin</artifactId><version>3.1.4</version></plugin>
        <plugin><groupId>com.diffplug.spotless</groupId><artifactId>spotless-maven-plugin</artifactId><version>3.5.0</version></plugin>
      </plugins>
    </pluginManagement>
  </build>
</project>

<?xml version="1.0" encoding="UTF-8"?>
<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>
  <parent>
    <groupId>dev.yonder</groupId>
    <artifactId>yonder-itests</artifactId>
    <version>0.1.0-SNAPSHOT</version>
  </parent>
  <artifactId>yonder-itests-containers</artifactId>
  <description>An application bundle, and tests that run it in Karaf and Equinox</description>

  <dependencies>
    <dependency><groupId>dev.yonder</groupId><artifactId>yonder-spi</artifactId></dependency>
    <dependency><groupId>org.osgi</groupId><artifactId>org.osgi.service.component.annotations</artifactId><scope>provided</scope></dependency>
    <dependency><groupId>org.eclipse.platform</groupId><artifactId>org.eclipse.osgi</artifactId><version>3.24.300</version><scope>provided</scope></dependency>
    <dependency><groupId>dev.yonder</groupId><artifactId>yonder-itests-harness</artifactId><scope>test</scope></dependency>
  </dependencies>

  <build>
    <plugins>
      <plugin>
        <groupId>biz.aQute.bnd</groupId>
        <artifactId>bnd-maven-plugin</artifactId>
        <executions>
          <execution><goals><goal>bnd-process</goal></goals></execution>
        </executions>
        <configuration>
          <bnd><![CDATA[
            Import-Package: !org.jspecify.*, *
            -noimportjava: true
          ]]></bnd>
        </configuration>
      </plugin>
      <plugin>
        <artifactId>maven-dependency-plugin</artifactId>
        <executions>
          <execution>
            <phase>process-test-resources</phase>
            <goals><goal>copy</goal></goals>
            <configuration>
              <skip>${skipTests}</skip>
              <outputDirectory>${project.build.directory}/containers</outputDirectory>
              <stripVersion>true</stripVersion>
              <artifactItems>
                <artifactItem><groupId>org.apache.karaf</groupId><artifactId>apache-karaf</artifactId><version>4.4.10</version><type>tar.gz</type></artifactItem>
                <artifactItem><groupId>org.apache.felix</groupId><artifactId>org.apache.felix.configadmin</artifactId><version>1.9.26</version></artifactItem>
                <artifactItem><groupId>org.apache.felix</groupId><artifactId>org.apache.felix.fileinstall</artifactId></artifactItem>
                <artifactItem><groupId>org.slf4j</groupId><artifactId>slf4j-api</artifactId></artifactItem>
                <artifactItem><groupId>org.slf4j</groupId><artifactId>slf4j-simple</artifactId></artifactItem>
              </artifactItems>
            </configuration>
          </execution>
        </executions>
      </plugin>
    </plugins>
  </build>
</project>

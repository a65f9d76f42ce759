<?xml version="1.0" encoding="UTF-8"?>
<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>
  <parent>
    <groupId>dev.yonder</groupId>
    <artifactId>yonder-parent</artifactId>
    <version>0.1.0-SNAPSHOT</version>
  </parent>
  <artifactId>yonder-examples</artifactId>
  <description>Compiles and lints the single-file examples against the API alone. They run from their source.</description>

  <properties>
    <yonder.unpublished>true</yonder.unpublished>
  </properties>

  <dependencies>
    <dependency><groupId>dev.yonder</groupId><artifactId>yonder-api</artifactId></dependency>
  </dependencies>

  <build>
    <sourceDirectory>${project.basedir}</sourceDirectory>
    <plugins>
      <plugin>
        <artifactId>maven-compiler-plugin</artifactId>
        <configuration>
          <includes><include>*.java</include></includes>
        </configuration>
      </plugin>
      <plugin>
        <groupId>com.diffplug.spotless</groupId>
        <artifactId>spotless-maven-plugin</artifactId>
        <configuration>
          <java>
            <includes><include>*.java</include></includes>
          </java>
        </configuration>
      </plugin>
    </plugins>
  </build>

  <profiles>
    <profile>
      <id>lint</id>
      <build>
        <plugins>
          <plugin>
            <artifactId>maven-compiler-plugin</artifactId>
            <configuration>
              <!-- A single-file program has no package, so NullAway finds it by its capital letter. -->
              <compilerArgs combine.self="override">
                <arg>${lint.javac}</arg>
                <arg>-XDcompilePolicy=simple</arg>
                <arg>--should-stop=ifError=FLOW</arg>
                <arg>${lint.errorProne} -Xep:DefaultPackage:OFF -Xep:NullAway:ERROR -XepOpt:NullAway:AnnotatedPackages=dev.yonder,[A-Z][A-Za-z]* -XepOpt:NullAway:JSpecifyMode=true</arg>
              </compilerArgs>
            </configuration>
          </plugin>
        </plugins>
      </build>
    </profile>
  </profiles>
</project>

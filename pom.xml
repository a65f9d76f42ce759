<?xml version="1.0" encoding="UTF-8"?>
<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>
  <groupId>dev.yonder</groupId>
  <artifactId>yonder-parent</artifactId>
  <version>0.1.0-SNAPSHOT</version>
  <packaging>pom</packaging>
  <description>A one-sided data-movement runtime for the JVM</description>

  <licenses>
    <license>
      <name>Apache-2.0</name>
      <url>https://www.apache.org/licenses/LICENSE-2.0</url>
    </license>
  </licenses>

  <modules>
    <module>bundles</module>
    <module>features</module>
    <module>launcher</module>
    <module>examples</module>
    <module>itests</module>
  </modules>

  <properties>
    <maven.compiler.release>25</maven.compiler.release>
    <!-- The project's version, as OSGi writes it. -->
    <yonder.bundleVersion>0.1.0.SNAPSHOT</yonder.bundleVersion>
    <project.build.sourceEncoding>UTF-8</project.build.sourceEncoding>
    <project.build.outputTimestamp>2026-12-25T00:00:00Z</project.build.outputTimestamp>
    <yonder.jvmFlags>--enable-native-access=ALL-UNNAMED --add-opens java.base/jdk.internal.misc=ALL-UNNAMED --sun-misc-unsafe-memory-access=allow</yonder.jvmFlags>
    <!-- Off: waiters yield by design, so that more ranks than cores works. -->
    <lint.errorProne>-Xplugin:ErrorProne -Xep:ThreadPriorityCheck:OFF -XepDisableWarningsInGeneratedCode -XepExcludedPaths:.*/target/generated-.*</lint.errorProne>
    <!-- Off: calling restricted FFM methods is what Yonder does, and an epoch is a resource that its block never names. -->
    <lint.javac>-Xlint:all,-restricted,-try,-processing</lint.javac>
  </properties>

  <dependencyManagement>
    <dependencies>
      <dependency><groupId>dev.yonder</groupId><artifactId>yonder-api</artifactId><version>${project.version}</version></dependency>
      <dependency><groupId>dev.yonder</groupId><artifactId>yonder-spi</artifactId><version>${project.version}</version></dependency>
      <dependency><groupId>dev.yonder</groupId><artifactId>yonder-core</artifactId><version>${project.version}</version></dependency>
      <dependency><groupId>dev.yonder</groupId><artifactId>yonder-services-window</artifactId><version>${project.version}</version></dependency>
      <dependency><groupId>dev.yonder</groupId><artifactId>yonder-services-handle</artifactId><version>${project.version}</version></dependency>
      <dependency><groupId>dev.yonder</groupId><artifactId>yonder-transport-shm</artifactId><version>${project.version}</version></dependency>
      <dependency><groupId>dev.yonder</groupId><artifactId>yonder-transport-tcp</artifactId><version>${project.version}</version></dependency>
      <dependency><groupId>dev.yonder</groupId><artifactId>yonder-support-linux</artifactId><version>${project.version}</version></dependency>
      <dependency><groupId>dev.yonder</groupId><artifactId>yonder-support-agrona</artifactId><version>${project.version}</version></dependency>
      <dependency><groupId>dev.yonder</groupId><artifactId>yonder-support-control</artifactId><version>${project.version}</version></dependency>
      <dependency><groupId>dev.yonder</groupId><artifactId>yonder-support-console</artifactId><version>${project.version}</version></dependency>
      <dependency><groupId>dev.yonder</groupId><artifactId>yonder-services-offload</artifactId><version>${project.version}</version></dependency>
      <dependency><groupId>dev.yonder</groupId><artifactId>yonder-services-storage</artifactId><version>${project.version}</version></dependency>
      <dependency><groupId>dev.yonder</groupId><artifactId>yonder-services-dpu</artifactId><version>${project.version}</version></dependency>
      <dependency><groupId>dev.yonder</groupId><artifactId>yonder-transport-verbs</artifactId><version>${project.version}</version></dependency>
      <dependency><groupId>dev.yonder</groupId><artifactId>yonder-storage-uring</artifactId><version>${project.version}</version></dependency>
      <dependency><groupId>dev.yonder</groupId><artifactId>yonder-storage-threads</artifactId><version>${project.version}</version></dependency>
      <dependency><groupId>dev.yonder</groupId><artifactId>yonder-storage-hipfile</artifactId><version>${project.version}</version></dependency>
      <dependency><groupId>dev.yonder</groupId><artifactId>yonder-dpu-upmem</artifactId><version>${project.version}</version></dependency>
      <dependency><groupId>dev.yonder</groupId><artifactId>yonder-dpu-soft</artifactId><version>${project.version}</version></dependency>
      <dependency><groupId>dev.yonder</groupId><artifactId>yonder-support-pmix</artifactId><version>${project.version}</version></dependency>
      <dependency><groupId>dev.yonder</groupId><artifactId>yonder-plugin-loopback</artifactId><version>${project.version}</version></dependency>
      <dependency><groupId>dev.yonder</groupId><artifactId>yonder-plugin-messaging</artifactId><version>${project.version}</version></dependency>
      <dependency><groupId>dev.yonder</groupId><artifactId>yonder-plugin-collectives</artifactId><version>${project.version}</version></dependency>
      <dependency><groupId>dev.yonder</groupId><artifactId>yonder-plugin-rdmo</artifactId><version>${project.version}</version></dependency>
      <dependency><groupId>dev.yonder</groupId><artifactId>yonder-launcher</artifactId><version>${project.version}</version></dependency>
      <dependency><groupId>com.lmax</groupId><artifactId>disruptor</artifactId><version>4.0.0</version></dependency>
      <dependency><groupId>org.agrona</groupId><artifactId>agrona</artifactId><version>2.6.0</version></dependency>
      <dependency><groupId>org.slf4j</groupId><artifactId>slf4j-api</artifactId><version>2.0.17</version></dependency>
      <dependency><groupId>org.slf4j</groupId><artifactId>slf4j-simple</artifactId><version>2.0.17</version></dependency>
      <dependency><groupId>org.osgi</groupId><artifactId>org.osgi.service.cm</artifactId><version>1.6.1</version><exclusions><exclusion><groupId>*</groupId><artifactId>*</artifactId></exclusion></exclusions></dependency>
      <dependency><groupId>org.osgi</groupId><artifactId>org.osgi.service.component</artifactId><version>1.5.1</version><exclusions><exclusion><groupId>*</groupId><artifactId>*</artifactId></exclusion></exclusions></dependency>
      <dependency><groupId>org.osgi</groupId><artifactId>org.osgi.util.function</artifactId><version>1.2.0</version><exclusions><exclusion><groupId>*</groupId><artifactId>*</artifactId></exclusion></exclusions></dependency>
      <dependency><groupId>org.osgi</groupId><artifactId>org.osgi.util.promise</artifactId><version>1.3.0</version><exclusions><exclusion><groupId>*</groupId><artifactId>*</artifactId></exclusion></exclusions></dependency>
      <dependency><groupId>org.apache.felix</groupId><artifactId>org.apache.felix.fileinstall</artifactId><version>3.7.4</version><exclusions><exclusion><groupId>*</groupId><artifactId>*</artifactId></exclusion></exclusions></dependency>
      <dependency><groupId>org.apache.felix</groupId><artifactId>org.apache.felix.gogo.runtime</artifactId><version>1.1.6</version><exclusions><exclusion><groupId>*</groupId><artifactId>*</artifactId></exclusion></exclusions></dependency>
      <dependency><groupId>com.google.code.gson</groupId><artifactId>gson</artifactId><version>2.13.2</version></dependency>
      <dependency><groupId>org.osgi</groupId><artifactId>osgi.core</artifactId><version>8.0.0</version></dependency>
      <dependency><groupId>org.osgi</groupId><artifactId>osgi.annotation</artifactId><version>8.1.0</version></dependency>
      <dependency><groupId>org.osgi</groupId><artifactId>org.osgi.service.component.annotations</artifactId><version>1.5.1</version></dependency>
      <dependency><groupId>net.jqwik</groupId><artifactId>jqwik</artifactId><version>1.9.3</version></dependency>
    </dependencies>
  </dependencyManagement>

  <dependencies>
    <dependency><groupId>org.jspecify</groupId><artifactId>jspecify</artifactId><version>1.0.0</version><scope>provided</scope></dependency>
    <dependency><groupId>org.osgi</groupId><artifactId>osgi.annotation</artifactId><scope>provided</scope></dependency>
    <dependency><groupId>org.junit.jupiter</groupId><artifactId>junit-jupiter</artifactId><version>5.14.2</version><scope>test</scope></dependency>
    <dependency><groupId>org.assertj</groupId><artifactId>assertj-core</artifactId><version>3.27.7</version><scope>test</scope></dependency>
  </dependencies>

  <build>
    <pluginManagement>
      <plugins>
        <plugin><artifactId>maven-clean-plugin</artifactId><version>3.4.1</version></plugin>
        <plugin><artifactId>maven-resources-plugin</artifactId><version>3.3.1</version></plugin>
        <plugin><artifactId>maven-compiler-plugin</artifactId><version>3.14.1</version></plugin>
        <plugin><artifactId>maven-jar-plugin</artifactId><version>3.4.2</version></plugin>
        <plugin><artifactId>maven-install-plugin</artifactId><version>3.1.4</version></plugin>
        <plugin><artifactId>maven-dependency-plugin</artifactId><version>3.8.1</version></plugin>
        <plugin><artifactId>maven-assembly-plugin</artifactId><version>3.7.1</version></plugin>
        <plugin>
          <artifactId>maven-surefire-plugin</artifactId>
          <version>3.5.4</version>
          <configuration><argLine>${yonder.jvmFlags}</argLine></configuration>
        </plugin>
        <plugin><groupId>biz.aQute.bnd</groupId><artifactId>bnd-maven-plugin</artifactId><version>7.2.1</version></plugin>
        <plugin>
          <groupId>com.diffplug.spotless</groupId>
          <artifactId>spotless-maven-plugin</artifactId>
          <version>3.5.0</version>
          <configuration>
            <java>
              <palantirJavaFormat><version>2.90.0</version></palantirJavaFormat>
            </java>
          </configuration>
        </plugin>
      </plugins>
    </pluginManagement>
  </build>

  <profiles>
    <profile>
      <!-- Error Prone, javac's lint and Spotless on all code; NullAway on the source alone. -->
      <id>lint</id>
      <properties>
        <maven.compiler.failOnWarning>true</maven.compiler.failOnWarning>
      </properties>
      <build>
        <plugins>
          <plugin>
            <artifactId>maven-compiler-plugin</artifactId>
            <configuration>
              <showWarnings>true</showWarnings>
              <annotationProcessorPaths>
                <path><groupId>com.google.errorprone</groupId><artifactId>error_prone_core</artifactId><version>2.46.0</version></path>
                <path><groupId>com.uber.nullaway</groupId><artifactId>nullaway</artifactId><version>0.13.2</version></path>
              </annotationProcessorPaths>
              <compilerArgs>
                <arg>${lint.javac}</arg>
                <arg>-XDcompilePolicy=simple</arg>
                <arg>--should-stop=ifError=FLOW</arg>
                <arg>${lint.errorProne} -Xep:NullAway:ERROR -XepOpt:NullAway:AnnotatedPackages=dev.yonder -XepOpt:NullAway:JSpecifyMode=true</arg>
              </compilerArgs>
            </configuration>
            <executions>
              <execution>
                <id>default-testCompile</id>
                <configuration>
                  <compilerArgs combine.self="override">
                    <arg>${lint.javac}</arg>
                    <arg>-XDcompilePolicy=simple</arg>
                    <arg>--should-stop=ifError=FLOW</arg>
                    <arg>${lint.errorProne} -Xep:NullAway:OFF -XepOpt:NullAway:AnnotatedPackages=dev.yonder</arg>
                  </compilerArgs>
                </configuration>
              </execution>
            </executions>
          </plugin>
          <plugin>
            <groupId>com.diffplug.spotless</groupId>
            <artifactId>spotless-maven-plugin</artifactId>
            <executions>
              <execution>
                <phase>process-sources</phase>
                <goals><goal>check</goal></goals>
              </execution>
            </executions>
          </plugin>
        </plugins>
      </build>
    </profile>
  </profiles>
</project>

<?xml version="1.0" encoding="UTF-8"?>
<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>
  <parent>
    <groupId>dev.yonder</groupId>
    <artifactId>yonder-bom</artifactId>
    <version>0.1.0-SNAPSHOT</version>
    <relativePath>packaging/bom/pom.xml</relativePath>
  </parent>
  <artifactId>yonder-parent</artifactId>
  <packaging>pom</packaging>
  <description>A one-sided data-movement runtime for the JVM</description>

  <modules>
    <module>packaging/bom</module>
    <module>bundles</module>
    <module>features</module>
    <module>launcher/embed</module>
    <module>launcher/service</module>
    <module>launcher/cli</module>
    <module>benchmarks</module>
    <module>launcher/dist</module>
    <module>packaging/starter</module>
    <module>integrations/spark</module>
  </modules>

  <properties>
    <maven.compiler.release>25</maven.compiler.release>
    <yonder.unpublished>false</yonder.unpublished>
    <maven.install.skip>${yonder.unpublished}</maven.install.skip>
    <maven.deploy.skip>${yonder.unpublished}</maven.deploy.skip>
    <maven.source.skip>${yonder.unpublished}</maven.source.skip>
    <project.build.sourceEncoding>UTF-8</project.build.sourceEncoding>
    <project.build.outputTimestamp>2026-12-25T00:00:00Z</project.build.outputTimestamp>
    <yonder.jvmFlags>--enable-native-access=ALL-UNNAMED --add-opens java.base/jdk.internal.misc=ALL-UNNAMED --sun-misc-unsafe-memory-access=allow</yonder.jvmFlags>
    <yonder.testJvmOptions/>
    <spark.version>4.3.0</spark.version>
    <!-- The seconds after which a module's tests are killed, with a thread dump. -->
    <yonder.test.limit>1200</yonder.test.limit>
    <!-- Off: waiters yield by design, so that more ranks than cores works. -->
    <lint.errorProne>-Xplugin:ErrorProne -Xep:ThreadPriorityCheck:OFF -XepDisableWarningsInGeneratedCode -XepExcludedPaths:.*/target/generated-.*</lint.errorProne>
    <!-- Off: calling restricted FFM methods is what Yonder does, and an epoch is a resource that its block never names. -->
    <lint.javac>-Xlint:all,-restricted,-try,-processing</lint.javac>
  </properties>

  <dependencyManagement>
    <dependencies>
      <dependency><groupId>dev.yonder</groupId><artifactId>yonder-launcher-cli</artifactId><version>${project.version}</version></dependency>
      <dependency><groupId>dev.yonder</groupId><artifactId>yonder-benchmarks</artifactId><version>${project.version}</version></dependency>
      <dependency><groupId>org.apache.spark</groupId><artifactId>spark-sql_2.13</artifactId><version>${spark.version}</version></dependency>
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
        <plugin><artifactId>maven-resources-plugin</artifactId><version>3.3.1</version></plugin>
        <plugin>
          <artifactId>maven-compiler-plugin</artifactId>
          <version>3.14.1</version>
          <!-- The AOT cache cannot keep a bundle's invokedynamic sites, and each would spin a class at run time. -->
          <configuration><compilerArgument>-XDstringConcat=inline</compilerArgument></configuration>
        </plugin>
        <plugin><artifactId>maven-jar-plugin</artifactId><version>3.4.2</version></plugin>
        <plugin><artifactId>maven-dependency-plugin</artifactId><version>3.8.1</version></plugin>
        <plugin><artifactId>maven-assembly-plugin</artifactId><version>3.7.1</version></plugin>
        <plugin>
          <artifactId>maven-surefire-plugin</artifactId>
          <version>3.5.6</version>
          <configuration>
            <argLine>${yonder.jvmFlags} ${yonder.testJvmOptions}</argLine>
            <forkedProcessTimeoutInSeconds>${yonder.test.limit}</forkedProcessTimeoutInSeconds>
          </configuration>
        </plugin>
        <plugin><groupId>org.codehaus.mojo</groupId><artifactId>build-helper-maven-plugin</artifactId><version>3.6.1</version></plugin>
        <plugin>
          <!-- For the API and the SPI, which name it. -->
          <artifactId>maven-javadoc-plugin</artifactId>
          <version>3.12.0</version>
          <configuration>
            <excludePackageNames>dev.yonder.internal:dev.yonder.offload.internal</excludePackageNames>
            <doclint>all,-missing</doclint>
            <quiet>true</quiet>
            <locale>en</locale>
            <bottom>Yonder ${project.version}, under the Apache License 2.0</bottom>
            <detectOfflineLinks>false</detectOfflineLinks>
            <additionalOptions><option>--no-fonts</option></additionalOptions>
            <additionalJOptions><option>-J-XX:TieredStopAtLevel=1</option><option>-J-XX:+UseSerialGC</option></additionalJOptions>
          </configuration>
          <executions>
            <execution><phase>verify</phase><goals><goal>jar</goal></goals></execution>
          </executions>
        </plugin>
        <plugin><groupId>biz.aQute.bnd</groupId><artifactId>bnd-maven-plugin</artifactId><version>7.2.1</version></plugin>
        <plugin>
          <groupId>com.diffplug.spotless</groupId>
          <artifactId>spotless-maven-plugin</artifactId>
          <configuration>
            <java>
              <palantirJavaFormat><version>2.90.0</version></palantirJavaFormat>
            </java>
          </configuration>
        </plugin>
      </plugins>
    </pluginManagement>
    <plugins>
      <plugin>
        <artifactId>maven-source-plugin</artifactId>
        <version>3.3.1</version>
        <executions>
          <!-- After the phase package, at which ./yonder's build ends. -->
          <execution><phase>verify</phase><goals><goal>jar-no-fork</goal></goals></execution>
        </executions>
      </plugin>
    </plugins>
  </build>

  <profiles>
    <profile>
      <!-- -Dmaven.test.skip builds the product alone. -->
      <id>tests</id>
      <activation><property><name>maven.test.skip</name><value>!true</value></property></activation>
      <modules>
        <module>examples</module>
        <module>integrations/spark-examples</module>
        <module>itests</module>
      </modules>
    </profile>
    <profile>
      <!-- JUnit's own report, from which ./verify takes the skips. Surefire's lacks those of @BeforeAll and of argument sources. -->
      <id>skips</id>
      <dependencies>
        <dependency><groupId>org.junit.platform</groupId><artifactId>junit-platform-reporting</artifactId><version>1.14.2</version><scope>test</scope></dependency>
      </dependencies>
      <build>
        <plugins>
          <plugin>
            <artifactId>maven-surefire-plugin</artifactId>
            <configuration>
              <properties>
                <configurationParameters>
                  junit.platform.reporting.open.xml.enabled=true
                  junit.platform.reporting.output.dir=target/surefire-reports
                </configurationParameters>
              </properties>
            </configuration>
          </plugin>
        </plugins>
      </build>
    </profile>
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

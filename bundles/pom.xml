<?xml version="1.0" encoding="UTF-8"?>
<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>
  <parent>
    <groupId>dev.yonder</groupId>
    <artifactId>yonder-parent</artifactId>
    <version>0.1.0-SNAPSHOT</version>
  </parent>
  <artifactId>yonder-bundles</artifactId>
  <packaging>pom</packaging>

  <modules>
    <module>api</module>
    <module>spi</module>
    <module>support/linux</module>
    <module>support/agrona</module>
    <module>support/slf4j</module>
    <module>support/counters</module>
    <module>support/settings</module>
    <module>support/control</module>
    <module>support/console</module>
    <module>core</module>
    <module>services/window</module>
    <module>services/handle</module>
    <module>transport/shm</module>
    <module>transport/tcp</module>
    <module>services/offload</module>
    <module>services/storage</module>
    <module>services/dpu</module>
    <module>transport/verbs</module>
    <module>storage/uring</module>
    <module>storage/threads</module>
    <module>storage/hipfile</module>
    <module>dpu/upmem</module>
    <module>dpu/soft</module>
    <module>support/pmix</module>
    <module>support/prometheus</module>
    <module>plugins/loopback</module>
    <module>plugins/messaging</module>
    <module>plugins/collectives</module>
    <module>plugins/rdmo</module>
  </modules>

  <dependencies>
    <dependency><groupId>org.osgi</groupId><artifactId>org.osgi.service.component.annotations</artifactId><scope>provided</scope></dependency>
  </dependencies>

  <build>
    <plugins>
      <plugin>
        <groupId>biz.aQute.bnd</groupId>
        <artifactId>bnd-maven-plugin</artifactId>
        <executions>
          <execution>
            <goals><goal>bnd-process</goal></goals>
          </execution>
        </executions>
        <configuration>
          <!-- yonder-transport-shm becomes dev.yonder.transport.shm. SLF4J 1.7 is enough, and some containers have no other.
               The JDK's internals come by boot delegation or a system export, whichever the container has. -->
          <bnd><![CDATA[
            Bundle-SymbolicName: dev.$[replacestring;$[project.artifactId];-;.]
            Import-Package: org.slf4j.*;version="[1.7,3)", jdk.internal.*;resolution:=optional, !org.jspecify.*, *
            -noimportjava: true
            -noextraheaders: true
            -reproducible: true
            -fixupmessages: "Unused Import-Package instructions"
          ]]></bnd>
        </configuration>
      </plugin>
      <plugin>
        <artifactId>maven-jar-plugin</artifactId>
        <configuration>
          <archive>
            <manifestFile>${project.build.outputDirectory}/META-INF/MANIFEST.MF</manifestFile>
          </archive>
        </configuration>
      </plugin>
    </plugins>
  </build>
</project>

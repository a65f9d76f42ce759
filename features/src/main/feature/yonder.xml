<?xml version="1.0" encoding="UTF-8"?>
<!-- Karaf installs these features, and the launcher all their bundles. A new bundle also needs a line in features/pom.xml. -->
<features xmlns="http://karaf.apache.org/xmlns/features/v1.6.0" name="yonder-${project.version}">
  <feature name="yonder-core" version="${project.version}" description="The API, the SPI and the core">
    <feature>scr</feature>
    <bundle>mvn:com.lmax/disruptor/4.0.0</bundle>
    <bundle>mvn:dev.yonder/yonder-api/${project.version}</bundle>
    <bundle>mvn:dev.yonder/yonder-spi/${project.version}</bundle>
    <bundle>mvn:dev.yonder/yonder-support-agrona/${project.version}</bundle>
    <bundle>mvn:dev.yonder/yonder-support-control/${project.version}</bundle>
    <bundle>mvn:dev.yonder/yonder-support-linux/${project.version}</bundle>
    <capability>osgi.service;effective:=active;objectClass=dev.yonder.Yonder</capability>
    <capability>osgi.service;effective:=active;objectClass=dev.yonder.control.Monitor</capability>
  </feature>
</features>

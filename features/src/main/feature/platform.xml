<?xml version="1.0" encoding="UTF-8"?>
<!-- What Karaf has of its own, and the launcher brings along. The versions are those of features/pom.xml. -->
<features xmlns="http://karaf.apache.org/xmlns/features/v1.6.0" name="yonder-platform">
  <feature name="log">
    <bundle>mvn:org.slf4j/slf4j-api</bundle>
    <bundle>mvn:dev.yonder/yonder-support-slf4j</bundle>
  </feature>
  <feature name="config">
    <bundle>mvn:org.osgi/org.osgi.service.cm</bundle>
    <bundle>mvn:org.apache.felix/org.apache.felix.configadmin</bundle>
  </feature>
  <feature name="shell">
    <bundle>mvn:org.apache.felix/org.apache.felix.gogo.runtime</bundle>
    <bundle>mvn:org.apache.felix/org.apache.felix.gogo.command</bundle>
    <bundle>mvn:org.apache.felix/org.apache.felix.gogo.shell</bundle>
  </feature>
  <feature name="deployer">
    <bundle>mvn:org.apache.felix/org.apache.felix.fileinstall</bundle>
  </feature>
  <!-- These run in workers, and in no rank. -->
  <feature name="plugins">
    <bundle>mvn:dev.yonder/yonder-plugin-collectives</bundle>
    <bundle>mvn:dev.yonder/yonder-plugin-loopback</bundle>
    <bundle>mvn:dev.yonder/yonder-plugin-messaging</bundle>
    <bundle>mvn:dev.yonder/yonder-plugin-rdmo</bundle>
  </feature>
</features>

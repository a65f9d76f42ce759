<?xml version="1.0" encoding="UTF-8"?>
<!-- Karaf installs these features, and the launcher all their bundles. A new bundle also needs a line in features/pom.xml. -->
<features xmlns="http://karaf.apache.org/xmlns/features/v1.6.0" name="yonder-${project.version}">
  <feature name="yonder-core" version="${project.version}" description="The API, the SPI and the core">
    <!-- Karaf's download lacks Declarative Services. It takes these only if it has no other. -->
    <bundle dependency="true">mvn:org.osgi/org.osgi.util.function/1.2.0</bundle>
    <bundle dependency="true">mvn:org.osgi/org.osgi.util.promise/1.3.0</bundle>
    <bundle dependency="true">mvn:org.osgi/org.osgi.service.component/1.5.1</bundle>
    <bundle dependency="true">mvn:org.apache.felix/org.apache.felix.scr/2.2.12</bundle>
    <bundle>mvn:com.lmax/disruptor/4.0.0</bundle>
    <bundle>mvn:dev.yonder/yonder-api/${project.version}</bundle>
    <bundle>mvn:dev.yonder/yonder-spi/${project.version}</bundle>
    <bundle>mvn:dev.yonder/yonder-support-agrona/${project.version}</bundle>
    <bundle>mvn:dev.yonder/yonder-support-counters/${project.version}</bundle>
    <bundle>mvn:dev.yonder/yonder-support-settings/${project.version}</bundle>
    <bundle>mvn:dev.yonder/yonder-support-control/${project.version}</bundle>
    <bundle>mvn:dev.yonder/yonder-support-linux/${project.version}</bundle>
    <bundle>mvn:dev.yonder/yonder-core/${project.version}</bundle>
    <capability>osgi.service;effective:=active;objectClass=dev.yonder.Yonder</capability>
    <capability>osgi.service;effective:=active;objectClass=dev.yonder.control.management.Monitor</capability>
    <capability>osgi.service;effective:=active;objectClass=dev.yonder.counters.Counters</capability>
  </feature>
  <feature name="yonder-services-window" version="${project.version}" description="Windows, epochs and atomics">
    <feature>yonder-core</feature>
    <bundle>mvn:dev.yonder/yonder-services-window/${project.version}</bundle>
  </feature>
  <feature name="yonder-services-handle" version="${project.version}" description="Handles, regions and channels">
    <feature>yonder-core</feature>
    <bundle>mvn:dev.yonder/yonder-services-handle/${project.version}</bundle>
  </feature>
  <feature name="yonder-transport-shm" version="${project.version}" description="The shared-memory transport">
    <feature>yonder-core</feature>
    <bundle>mvn:dev.yonder/yonder-transport-shm/${project.version}</bundle>
  </feature>
  <feature name="yonder-transport-tcp" version="${project.version}" description="The TCP transport">
    <feature>yonder-core</feature>
    <bundle>mvn:dev.yonder/yonder-transport-tcp/${project.version}</bundle>
  </feature>
  <feature name="yonder-services-offload" version="${project.version}" description="Offload services, workers and domains">
    <feature>yonder-core</feature>
    <bundle>mvn:dev.yonder/yonder-services-offload/${project.version}</bundle>
  </feature>
  <feature name="yonder-services-storage" version="${project.version}" description="Batch file I/O">
    <feature>yonder-core</feature>
    <bundle>mvn:dev.yonder/yonder-services-storage/${project.version}</bundle>
  </feature>
  <feature name="yonder-services-dpu" version="${project.version}" description="Sets of processing-in-memory DPUs">
    <feature>yonder-core</feature>
    <bundle>mvn:dev.yonder/yonder-services-dpu/${project.version}</bundle>
  </feature>
  <feature name="yonder-transport-verbs" version="${project.version}" description="The RDMA transport, on libibverbs">
    <feature>yonder-core</feature>
    <bundle>mvn:dev.yonder/yonder-transport-verbs/${project.version}</bundle>
  </feature>
  <feature name="yonder-storage-uring" version="${project.version}" description="File I/O on io_uring">
    <feature>yonder-services-storage</feature>
    <bundle>mvn:dev.yonder/yonder-storage-uring/${project.version}</bundle>
  </feature>
  <feature name="yonder-storage-threads" version="${project.version}" description="File I/O on plain threads">
    <feature>yonder-services-storage</feature>
    <bundle>mvn:dev.yonder/yonder-storage-threads/${project.version}</bundle>
  </feature>
  <feature name="yonder-storage-hipfile" version="${project.version}" description="File I/O and GPU buffers on hipFile or cuFile">
    <feature>yonder-services-storage</feature>
    <bundle>mvn:dev.yonder/yonder-storage-hipfile/${project.version}</bundle>
  </feature>
  <feature name="yonder-dpu-upmem" version="${project.version}" description="DPUs through the UPMEM host library">
    <feature>yonder-services-dpu</feature>
    <bundle>mvn:dev.yonder/yonder-dpu-upmem/${project.version}</bundle>
  </feature>
  <feature name="yonder-dpu-soft" version="${project.version}" description="A DPU device in software">
    <feature>yonder-services-dpu</feature>
    <bundle>mvn:dev.yonder/yonder-dpu-soft/${project.version}</bundle>
  </feature>
  <feature name="yonder-support-pmix" version="${project.version}" description="Joins a job through PMIx">
    <feature>yonder-core</feature>
    <bundle>mvn:dev.yonder/yonder-support-pmix/${project.version}</bundle>
  </feature>
  <feature name="yonder-support-prometheus" version="${project.version}" description="Serves the counters at metrics.listen">
    <feature>yonder-core</feature>
    <bundle>mvn:dev.yonder/yonder-support-prometheus/${project.version}</bundle>
  </feature>
  <feature name="yonder-console" version="${project.version}" description="Answers yonder ctl and shell">
    <feature>yonder-core</feature>
    <bundle>mvn:dev.yonder/yonder-support-console/${project.version}</bundle>
  </feature>
</features>

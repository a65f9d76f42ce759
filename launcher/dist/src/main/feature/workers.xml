<?xml version="1.0" encoding="UTF-8"?>
<!-- Apart from the other features, since this bundle holds the launcher, which holds all of theirs. -->
<features xmlns="http://karaf.apache.org/xmlns/features/v1.6.0" name="yonder-workers-${project.version}">
  <feature name="yonder-support-workers" version="${project.version}" description="A local offload service, its workers and the shipped plugins">
    <bundle>mvn:dev.yonder/yonder-support-workers/${project.version}</bundle>
  </feature>
</features>

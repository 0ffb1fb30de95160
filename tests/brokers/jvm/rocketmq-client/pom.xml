<?xml version="1.0" encoding="UTF-8"?>
<!-- Apache RocketMQ's Java client, whose classes clash with the server's. -->
<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>
  <groupId>earmark.tests</groupId>
  <artifactId>rocketmq-client</artifactId>
  <version>0</version>
  <dependencies>
    <dependency>
      <groupId>org.apache.rocketmq</groupId>
      <artifactId>rocketmq-client-java</artifactId>
      <version>5.2.2</version>
    </dependency>
  </dependencies>
</project>

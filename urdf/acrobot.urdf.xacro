<?xml version="1.0"?>
<!-- xacro acrobot.urdf.xacro rig:=/path/to/rig.yaml. URDF has no place for rotor inertia. -->
<robot name="acrobot" xmlns:xacro="http://www.ros.org/wiki/xacro">
  <xacro:arg name="rig" default="../config/acrobot.yaml"/>
  <xacro:property name="joints" value="${xacro.load_yaml(xacro.arg('rig'))['joints']}"/>
  <xacro:property name="upper_length" value="${float(joints['shoulder']['length'])}"/>
  <xacro:property name="thickness" value="${upper_length / 25}"/>
  <xacro:include filename="parts.xacro"/>

  <link name="base_link"/>
  <xacro:pendulum name="shoulder" joint="${joints['shoulder']}" parent="base_link" pivot="0 0 0"
                  up="-1" colour="blue"/>
  <xacro:pendulum name="elbow" joint="${joints['elbow']}" parent="shoulder_link"
                  pivot="0 ${2 * thickness} ${-upper_length}" up="-1" colour="orange"/>
</robot>

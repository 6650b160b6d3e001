<?xml version="1.0"?>
<!-- xacro cartpole.urdf.xacro rig:=/path/to/rig.yaml -->
<robot name="cartpole" xmlns:xacro="http://www.ros.org/wiki/xacro">
  <xacro:arg name="rig" default="../config/cartpole_5hz.yaml"/>
  <xacro:property name="rig" value="${xacro.load_yaml(xacro.arg('rig'))}"/>
  <xacro:property name="joints" value="${rig['joints']}"/>
  <xacro:property name="thickness" value="${float(joints['short_pole']['length']) / 40}"/>
  <xacro:property name="hard_limit" value="${joints['cart'].get('hard_limit', dict())}"/>
  <xacro:property name="reach" value="${float(hard_limit.get('position', 2 * float(rig['goal']['cart_position'])))}"/>
  <xacro:include filename="parts.xacro"/>

  <link name="base_link">
    <visual>
      <geometry><box size="${2 * reach} ${thickness} ${thickness}"/></geometry>
      <material name="grey"/>
    </visual>
  </link>
  <joint name="cart" type="prismatic">
    <parent link="base_link"/>
    <child link="cart_link"/>
    <axis xyz="1 0 0"/>
    <limit lower="${-reach}" upper="${reach}" velocity="${hard_limit.get('speed', 100)}"
           effort="${max([python.abs(float(effort)) for effort in rig['efforts']])}"/>
    <xacro:friction joint="${joints['cart']}"/>
  </joint>
  <link name="cart_link">
    <xacro:body mass="${joints['cart']['mass']}" inertia="${float(joints['cart']['mass']) * (4 * thickness) ** 2}"/>
    <visual>
      <geometry><box size="${16 * thickness} ${6 * thickness} ${6 * thickness}"/></geometry>
      <material name="grey"/>
    </visual>
  </link>
  <xacro:pendulum name="short_pole" joint="${joints['short_pole']}" parent="cart_link"
                  pivot="0 ${-4 * thickness} 0" up="1" colour="orange"/>
  <xacro:if value="${joints.get('long_pole') is not None}">
    <xacro:pendulum name="long_pole" joint="${joints['long_pole']}" parent="cart_link"
                    pivot="0 ${4 * thickness} 0" up="1" colour="blue"/>
  </xacro:if>
</robot>

<?xml version="1.0"?>
<!-- A 2 kg two-wheeled biped. It is a stand-in: every dimension is our choice, and each part is a uniform solid. -->
<robot name="biped">
  <material name="shell"><color rgba="0.95 0.55 0.15 1"/></material>
  <material name="metal"><color rgba="0.75 0.77 0.8 1"/></material>
  <material name="rubber"><color rgba="0.12 0.12 0.13 1"/></material>
  <link name="base_link">
    <inertial>
      <origin xyz="0.012 0 0"/>
      <mass value="1.2"/>
      <inertia ixx="0.00245" iyy="0.00245" izz="0.00392" ixy="0" ixz="0" iyz="0"/>
    </inertial>
    <visual>
      <origin xyz="0 0 0"/>
      <geometry><box size="0.14 0.14 0.07"/></geometry>
      <material name="shell"/>
    </visual>
    <collision>
      <origin xyz="0 0 0"/>
      <geometry><box size="0.14 0.14 0.07"/></geometry>
    </collision>
  </link>
  <joint name="left_hip_joint" type="revolute">
    <parent link="base_link"/>
    <child link="left_thigh"/>
    <origin xyz="0 0.08 -0.02"/>
    <axis xyz="0 1 0"/>
    <limit lower="0" upper="1.4" effort="3" velocity="20"/>
  </joint>
  <link name="left_thigh">
    <inertial>
      <origin xyz="0 0 -0.05"/>
      <mass value="0.12"/>
      <inertia ixx="0.000104" iyy="0.000104" izz="8e-06" ixy="0" ixz="0" iyz="0"/>
    </inertial>
    <visual>
      <origin xyz="0 0 -0.05"/>
      <geometry><box size="0.02 0.02 0.1"/></geometry>
      <material name="metal"/>
    </visual>
    <collision>
      <origin xyz="0 0 -0.05"/>
      <geometry><box size="0.02 0.02 0.1"/></geometry>
    </collision>
  </link>
  <joint name="left_knee_joint" type="revolute">
    <parent link="left_thigh"/>
    <child link="left_shank"/>
    <origin xyz="0 0 -0.1"/>
    <axis xyz="0 1 0"/>
    <limit lower="-2.4" upper="-0.3" effort="3" velocity="20"/>
  </joint>
  <link name="left_shank">
    <inertial>
      <origin xyz="0 0 -0.05"/>
      <mass value="0.1"/>
      <inertia ixx="8.66667e-05" iyy="8.66667e-05" izz="6.66667e-06" ixy="0" ixz="0" iyz="0"/>
    </inertial>
    <visual>
      <origin xyz="0 0 -0.05"/>
      <geometry><box size="0.02 0.02 0.1"/></geometry>
      <material name="metal"/>
    </visual>
    <collision>
      <origin xyz="0 0 -0.05"/>
      <geometry><box size="0.02 0.02 0.1"/></geometry>
    </collision>
  </link>
  <joint name="left_wheel_joint" type="continuous">
    <parent link="left_shank"/>
    <child link="left_wheel"/>
    <origin xyz="0 0.02 -0.1"/>
    <axis xyz="0 1 0"/>
    <limit effort="1" velocity="60"/>
  </joint>
  <link name="left_wheel">
    <inertial>
      <origin xyz="0 0 0"/>
      <mass value="0.18"/>
      <inertia ixx="0.000121875" iyy="0.000225" izz="0.000121875" ixy="0" ixz="0" iyz="0"/>
    </inertial>
    <visual>
      <origin xyz="0 0 0" rpy="1.5707963 0 0"/>
      <geometry><cylinder radius="0.05" length="0.025"/></geometry>
      <material name="rubber"/>
    </visual>
    <collision>
      <origin xyz="0 0 0" rpy="1.5707963 0 0"/>
      <geometry><cylinder radius="0.05" length="0.025"/></geometry>
    </collision>
  </link>
  <joint name="right_hip_joint" type="revolute">
    <parent link="base_link"/>
    <child link="right_thigh"/>
    <origin xyz="0 -0.08 -0.02"/>
    <axis xyz="0 1 0"/>
    <limit lower="0" upper="1.4" effort="3" velocity="20"/>
  </joint>
  <link name="right_thigh">
    <inertial>
      <origin xyz="0 0 -0.05"/>
      <mass value="0.12"/>
      <inertia ixx="0.000104" iyy="0.000104" izz="8e-06" ixy="0" ixz="0" iyz="0"/>
    </inertial>
    <visual>
      <origin xyz="0 0 -0.05"/>
      <geometry><box size="0.02 0.02 0.1"/></geometry>
      <material name="metal"/>
    </visual>
    <collision>
      <origin xyz="0 0 -0.05"/>
      <geometry><box size="0.02 0.02 0.1"/></geometry>
    </collision>
  </link>
  <joint name="right_knee_joint" type="revolute">
    <parent link="right_thigh"/>
    <child link="right_shank"/>
    <origin xyz="0 0 -0.1"/>
    <axis xyz="0 1 0"/>
    <limit lower="-2.4" upper="-0.3" effort="3" velocity="20"/>
  </joint>
  <link name="right_shank">
    <inertial>
      <origin xyz="0 0 -0.05"/>
      <mass value="0.1"/>
      <inertia ixx="8.66667e-05" iyy="8.66667e-05" izz="6.66667e-06" ixy="0" ixz="0" iyz="0"/>
    </inertial>
    <visual>
      <origin xyz="0 0 -0.05"/>
      <geometry><box size="0.02 0.02 0.1"/></geometry>
      <material name="metal"/>
    </visual>
    <collision>
      <origin xyz="0 0 -0.05"/>
      <geometry><box size="0.02 0.02 0.1"/></geometry>
    </collision>
  </link>
  <joint name="right_wheel_joint" type="continuous">
    <parent link="right_shank"/>
    <child link="right_wheel"/>
    <origin xyz="0 -0.02 -0.1"/>
    <axis xyz="0 1 0"/>
    <limit effort="1" velocity="60"/>
  </joint>
  <link name="right_wheel">
    <inertial>
      <origin xyz="0 0 0"/>
      <mass value="0.18"/>
      <inertia ixx="0.000121875" iyy="0.000225" izz="0.000121875" ixy="0" ixz="0" iyz="0"/>
    </inertial>
    <visual>
      <origin xyz="0 0 0" rpy="1.5707963 0 0"/>
      <geometry><cylinder radius="0.05" length="0.025"/></geometry>
      <material name="rubber"/>
    </visual>
    <collision>
      <origin xyz="0 0 0" rpy="1.5707963 0 0"/>
      <geometry><cylinder radius="0.05" length="0.025"/></geometry>
    </collision>
  </link>
</robot>

<!-- NICO's left arm and head. The joints' figures are those of gaikpy's URDF files
     (github.com/knowledgetechnologyuhh/gaikpy), and the links are their meshes' bounding boxes.
     The eye's place is an estimate. The furniture, the cylinder and all colours are our own. -->
<mujoco model="nico">
  <compiler angle="radian" eulerseq="XYZ"/>
  <visual>
    <headlight ambient="0.35 0.35 0.35" diffuse="0.2 0.2 0.2" specular="0 0 0"/>
  </visual>
  <default>
    <geom type="box" rgba="0.85 0.85 0.85 1"/>
  </default>
  <worldbody>
    <light pos="0.4 0.3 2" dir="-0.1 -0.25 -1" directional="true" diffuse="0.5 0.5 0.5" specular="0.1 0.1 0.1"/>
    <geom name="floor" type="plane" pos="0 0 0.1" size="3 3 0.1" rgba="0.35 0.35 0.38 1"/>
    <geom name="table" pos="0.45 0 0.55" size="0.3 0.4 0.015" rgba="0.8 0.72 0.58 1"/>
    <geom name="table_left" pos="0.45 0.37 0.32" size="0.25 0.015 0.22" rgba="0.6 0.5 0.35 1"/>
    <geom name="table_right" pos="0.45 -0.37 0.32" size="0.25 0.015 0.22" rgba="0.6 0.5 0.35 1"/>
    <geom name="chair" pos="0.02 0 0.41" size="0.15 0.16 0.015" rgba="0.2 0.3 0.55 1"/>
    <geom name="chair_back" pos="-0.12 0 0.55" size="0.015 0.16 0.15" rgba="0.2 0.3 0.55 1"/>
    <geom name="chair_base" pos="0.02 0 0.25" size="0.12 0.13 0.15" rgba="0.2 0.3 0.55 1"/>
    <body name="cylinder" pos="0.3134 -0.0303 0.6">
      <geom name="cylinder" type="cylinder" size="0.018 0.035" rgba="0.8 0.2 0.15 1"/>
    </body>
    <body name="torso">
      <geom pos="0.007 0 0.636" size="0.068 0.081 0.122"/>
      <body name="shoulder" pos="0.026783 0.049488 0.748809" euler="0 0 0.019617">
        <joint name="l_shoulder_z" axis="0 0 1"/>
        <geom pos="0.005 0.001 0.029" size="0.031 0.023 0.029"/>
        <body name="collarbone" pos="0.022445 0.022567 0.037" euler="0 -0.00445 -0.019538">
          <joint name="l_shoulder_y" axis="0 1 0"/>
          <geom pos="0 0.042 -0.009" size="0.029 0.042 0.025"/>
          <body name="upper_arm" pos="0.0245 0.073663 -0.022853" euler="0.000683 -0.051282 -0.000035">
            <joint name="l_arm_x" axis="1 0 0"/>
            <geom pos="-0.026 0.001 -0.084" size="0.029 0.024 0.1"/>
            <body name="lower_arm" pos="-0.034583 0.023066 -0.169859" euler="0 0.055976 0">
              <joint name="l_elbow_y" axis="0 -1 0"/>
              <geom pos="0 -0.024 -0.062" size="0.018 0.027 0.066"/>
              <body name="wrist" pos="0 -0.010201 -0.12555" euler="3.141593 0 0.028703">
                <joint name="l_wrist_z" axis="0 0 -1"/>
                <geom pos="0 0.002 0.061" size="0.038 0.03 0.061"/>
                <body name="palm" pos="0.023416 0.006052 0.070837" euler="0.460941 0 0">
                  <joint name="l_wrist_x" axis="1 0 0"/>
                  <geom pos="-0.023 0.009 0.019" size="0.029 0.016 0.026"/>
                  <site name="tip" pos="-0.04722019 0.02656429 0.06458045"/>
                </body>
              </body>
            </body>
          </body>
        </body>
      </body>
      <body name="neck" pos="0.001283 -0.000212 0.756309">
        <joint name="head_z" axis="0 0 1"/>
        <geom pos="0 0.001 0.044" size="0.02 0.023 0.044"/>
        <body name="head" pos="0 0.023001 0.0745">
          <joint name="head_y" axis="0 1 0"/>
          <!-- In a hidden group, so that it stays out of the eye's view. -->
          <geom type="ellipsoid" pos="0.013 -0.023 0.097" size="0.097 0.078 0.093" group="3"/>
          <camera name="right_eye" pos="0.099 -0.058 0.081" xyaxes="0 -1 0 0 0 1"/>
        </body>
      </body>
    </body>
  </worldbody>
</mujoco>

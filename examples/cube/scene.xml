<!-- The table and cube of github.com/matwilso/domrand, with that project's dimensions. -->
<mujoco model="cube">
  <worldbody>
    <light pos="-0.9 0 2.6" dir="0 0 -1" directional="true"/>
    <geom name="floor" type="plane" size="4 4 0.1" rgba="0.04 0.11 0.24 1"/>
    <geom name="back_wall" type="box" pos="1.5 0 1.335" size="0.05 4 1.335" rgba="0.37 0.48 0.67 1"/>
    <geom name="side_wall" type="box" pos="0 -1.18 1.335" size="4 0.05 1.335" rgba="0.37 0.48 0.67 1"/>
    <geom name="table" type="box" pos="-0.88 0 0.445" size="0.38 0.61 0.445" rgba="0.74 0.74 0.73 1"/>
    <geom name="stand" type="box" pos="0 0 0.295" size="0.305 0.456 0.295" rgba="0.58 0.52 0.52 1"/>
    <geom name="robot" type="cylinder" pos="0 0 1.2" size="0.06 0.6" rgba="0.33 0.19 0.11 1"/>
    <body name="cube" pos="-0.88 0 0.93">
      <geom type="box" size="0.04 0.04 0.04" rgba="0.95 0.95 0.95 1"/>
    </body>
  </worldbody>
</mujoco>

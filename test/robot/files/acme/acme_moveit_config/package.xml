<package format="3">
  <name>acme_moveit_config</name>
</package>

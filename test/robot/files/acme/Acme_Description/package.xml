<package format="3">
  <name>acme_description</name>
</package>

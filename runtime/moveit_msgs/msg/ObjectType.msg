# In MoveIt this comes from object_recognition_msgs.
string key
string db

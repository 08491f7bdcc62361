"""A page that shows a plan, a refusal or a run in 3D. It opens with no server and no network."""

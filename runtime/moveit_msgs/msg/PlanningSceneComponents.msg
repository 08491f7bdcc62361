uint32 components

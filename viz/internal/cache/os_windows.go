package cache

const (
	tempVariable = "TMP"
	nowhere      = `\<none>` // no folder can have this name
)

// private is true because the cache inherits the access rules of the user's profile.
func private(string) bool { return true }

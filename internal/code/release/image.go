package release

type image struct{ registry }

package release

type python struct{ registry }

package release

type npm struct{ registry }

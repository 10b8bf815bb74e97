// expected-error @below {{another text}}
"nn.nothing"() : () -> ()

// -----

// expected-warning @+1 {{never said}}
func.func @f() {
  return
}

package console

import (
	"bytes"
	"crypto/sha256"
	"embed"
	"encoding/hex"
	"html/template"
	"io/fs"
	"mime"
	"net/http"
	"sync"

	"github.com/hopgate/hopgate/shared/serve/admin"
)

//go:embed templates assets
var files embed.FS

var templates = sync.OnceValue(func() *template.Template {
	return template.Must(template.New("").Funcs(functions).ParseFS(files, "templates/*.html"))
})

// styleVersion is in the style sheet's address, so that browsers can keep it for good.
var styleVersion = sync.OnceValue(func() string {
	sheet, _ := files.ReadFile("assets/console.css") // it is embedded
	sum := sha256.Sum256(sheet)
	return hex.EncodeToString(sum[:6])
})

// A page is what a template is given.
type page struct {
	*visit
	Title string
	Data  any
}

// show answers with a template, under the status of the visit's problem if it has one.
func (v *visit) show(name, title string, data any) {
	var body bytes.Buffer
	if err := templates().ExecuteTemplate(&body, name+".html", page{v, title, data}); err != nil {
		v.refuse(err)
		http.Error(v.w, "The page could not be drawn. The gateway's log says why.", http.StatusInternalServerError)
		return
	}
	v.w.Header().Set("Content-Type", "text/html; charset=utf-8")
	if v.Problem != nil {
		v.w.WriteHeader(v.Problem.Status)
	}
	_, _ = body.WriteTo(v.w) // an operator who has left is told nothing
}

// download answers with what an operation returned, as a file to save.
func (v *visit) download(filename string, document admin.Document, err error) error {
	if err == nil {
		v.w.Header().Set("Content-Type", document.Type)
		v.w.Header().Set("Content-Disposition", mime.FormatMediaType("attachment", map[string]string{"filename": filename}))
		_, _ = v.w.Write(document.Body) // as in show
	}
	return err
}

func asset(v *visit) error {
	name := "assets/" + v.r.PathValue("name")
	if info, err := fs.Stat(files, name); err != nil || info.IsDir() {
		return errNoPage()
	}
	v.w.Header().Set("Cache-Control", "public, max-age=31536000, immutable")
	http.ServeFileFS(v.w, v.r, files, name)
	return nil
}

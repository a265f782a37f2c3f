package handlers

import "github.com/go-chi/chi/v5"

func (s *Server) reportRoutes(r chi.Router) {
	r.Get("/", s.handle(s.home))
	r.Post("/reports", s.handle(s.uploadForm))
	r.Post("/sample", s.handle(s.uploadSample))
	r.Get("/r/{id}", s.handle(s.reportPage))
	r.Delete("/r/{id}", s.handle(s.deleteReport))
	r.Get("/r/{id}.md", s.handle(s.reportMarkdown))
	r.Get("/r/{id}.png", s.handle(s.reportPreview))
	r.Get("/r/{id}.html", s.handle(s.reportExport))
	r.Post("/r/{id}/about", s.handle(s.editReport))
	r.Post("/r/{id}/labels", s.handle(s.addLabel))
	r.Delete("/r/{id}/labels/{key}", s.handle(s.removeLabel))
	r.Get("/r/{id}/stallwatch.json", s.handle(s.settingsFile))
	r.Get("/r/{id}/progress", s.handle(reportProgress))
	r.Get("/r/{id}/traces/{trace}", s.handle(s.tracePage))
	r.Get("/r/{id}/traces/{trace}/perfetto.json.gz", s.handle(s.traceDownload))
	r.Get("/r/{id}/files/{name}", s.handle(s.reportFile))
	r.Get("/compare", s.handle(s.comparePage))
	r.Get("/compare.md", s.handle(s.compareMarkdown))
	r.Get("/compare/picked", s.handle(s.pickComparison))
	r.Get("/history", s.handle(s.historyPage))

	r.Get("/api/v1/compare", s.handle(s.compareJSON))
	r.Get("/api/v1/history", s.handle(s.historyJSON))
	r.Get("/api/v1/reports/{id}/base", s.handle(s.findBase))
	r.Get("/api/v1/reports", s.handle(s.listReports))
	r.Post("/api/v1/reports", s.handle(s.upload))
	r.Get("/api/v1/reports/{id}", s.handle(s.getReport))
	r.Patch("/api/v1/reports/{id}", s.handle(s.patchReport))
	r.Delete("/api/v1/reports/{id}", s.handle(s.deleteReport))
	r.Get("/api/v1/reports/{id}/labels", s.handle(s.getLabels))
	r.Put("/api/v1/reports/{id}/labels", s.handle(s.putLabels))
}

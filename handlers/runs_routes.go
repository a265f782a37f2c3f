package handlers

import "github.com/go-chi/chi/v5"

func (s *Server) runRoutes(r chi.Router) {
	r.Get("/runs", s.handle(s.runsPage))
	r.Post("/sample/run", s.handle(s.postSampleRun))
	r.Get("/runs/{run}", s.handle(s.runPage))
	r.Delete("/runs/{run}", s.handle(s.deleteRun))
	r.Get("/runs/{run}/summary.md", s.handle(s.runMarkdown))
	r.Get("/runs/{run}/preview.png", s.handle(s.runPreview))
	r.Get("/runs/{run}/trace.json", s.handle(s.runTrace))
	r.Get("/compare/runs", s.handle(s.runComparisonPage))
	r.Get("/compare/runs.md", s.handle(s.runComparisonMarkdown))

	r.Get("/api/v1/runs", s.handle(s.listRuns))
	r.Get("/api/v1/runs/{run}", s.handle(s.getRun))
	r.Delete("/api/v1/runs/{run}", s.handle(s.deleteRun))
	r.Post("/api/v1/runs/{run}/spans", s.handle(s.postRecords))
	r.Get("/api/v1/runs/{run}/events", s.handle(s.runEvents))
	r.Get("/api/v1/compare/runs", s.handle(s.getRunComparison))
}

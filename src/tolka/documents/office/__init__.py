"""Documents that are zip files of XML: Word, PowerPoint, Excel, OpenDocument and EPUB."""
